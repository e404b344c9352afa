package main

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// storageDRS always recommends a datastore cluster's first datastore. The simulator's own cannot apply what it recommends.
type storageDRS struct {
	simulator.StorageResourceManager
	recommended sync.Map // key -> types.StoragePlacementSpec
}

func (drs *storageDRS) RecommendDatastores(_ *simulator.Context, request *types.RecommendDatastores) soap.HasFault {
	key := uuid.NewString()
	drs.recommended.Store(key, request.StorageSpec)
	result := types.StoragePlacementResult{Recommendations: []types.ClusterRecommendation{{Key: key, Rating: 1}}}
	return &methods.RecommendDatastoresBody{Res: &types.RecommendDatastoresResponse{Returnval: result}}
}

func (drs *storageDRS) ApplyStorageDrsRecommendationTask(ctx *simulator.Context, request *types.ApplyStorageDrsRecommendation_Task) soap.HasFault {
	var outcome types.TaskInfo
	if spec, ok := drs.recommended.LoadAndDelete(request.Key[0]); ok {
		task := ctx.Map.Get(place(ctx, spec.(types.StoragePlacementSpec))).(*simulator.Task)
		task.Wait()
		outcome = task.Info
	} else {
		outcome.Error = &types.LocalizedMethodFault{Fault: &types.InvalidArgument{InvalidProperty: "key"}}
	}
	task := simulator.CreateTask(drs, "applyRecommendation", func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
		if outcome.Error != nil {
			return nil, outcome.Error.Fault
		}
		var result types.ApplyStorageRecommendationResult
		if clone, ok := outcome.Result.(types.ManagedObjectReference); ok {
			result.Vm = &clone
		}
		return result, nil
	})
	return &methods.ApplyStorageDrsRecommendation_TaskBody{
		Res: &types.ApplyStorageDrsRecommendation_TaskResponse{Returnval: task.Run(ctx)},
	}
}

// place starts the task that a placement stands for.
func place(ctx *simulator.Context, spec types.StoragePlacementSpec) (task types.ManagedObjectReference) {
	datastore := func() *types.ManagedObjectReference {
		return &ctx.Map.Get(*spec.PodSelectionSpec.StoragePod).(*simulator.StoragePod).ChildEntity[0]
	}
	withVM(ctx, *spec.Vm, func(vm *simulator.VirtualMachine) {
		switch types.StoragePlacementSpecPlacementType(spec.Type) {
		case types.StoragePlacementSpecPlacementTypeClone:
			spec.CloneSpec.Location.Datastore = datastore()
			giveNewIdentity(spec.CloneSpec)
			request := &types.CloneVM_Task{This: vm.Self, Folder: *spec.Folder, Name: spec.CloneName, Spec: *spec.CloneSpec}
			task = vm.CloneVMTask(ctx, request).(*methods.CloneVM_TaskBody).Res.Returnval
		case types.StoragePlacementSpecPlacementTypeRelocate:
			spec.RelocateSpec.Datastore = datastore()
			if fault := moveFiles(ctx, vm, spec.RelocateSpec); fault != nil {
				task = simulator.CreateTask(vm, "relocateVm", func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
					return nil, fault
				}).Run(ctx)
				return
			}
			request := &types.RelocateVM_Task{This: vm.Self, Spec: *spec.RelocateSpec}
			task = vm.RelocateVMTask(ctx, request).(*methods.RelocateVM_TaskBody).Res.Returnval
		default:
			request := &types.ReconfigVM_Task{This: vm.Self, Spec: *spec.ConfigSpec}
			task = vm.ReconfigVMTask(ctx, request).(*methods.ReconfigVM_TaskBody).Res.Returnval
		}
	})
	return task
}

// moveFiles renames a VM's files, which the simulator leaves on the old datastore. Both must be one folder on disk.
// A VM whose option lab.pinned is "yes" fails to move, so that a test can see what follows.
func moveFiles(ctx *simulator.Context, vm *simulator.VirtualMachine, spec *types.VirtualMachineRelocateSpec) types.BaseMethodFault {
	for _, each := range vm.Config.ExtraConfig {
		if option := each.GetOptionValue(); option.Key == "lab.pinned" && option.Value == "yes" {
			return &types.MigrationDisabled{}
		}
	}
	if spec.Datastore == nil {
		return nil
	}
	rename := func(path *string) {
		_, rest, _ := strings.Cut(*path, "]")
		*path = fmt.Sprintf("[%s]%s", ctx.Map.Get(*spec.Datastore).(*simulator.Datastore).Name, rest)
	}
	rename(&vm.Config.Files.VmPathName)
	for _, disk := range object.VirtualDeviceList(vm.Config.Hardware.Device).SelectByType((*types.VirtualDisk)(nil)) {
		file := disk.GetVirtualDevice().Backing.(types.BaseVirtualDeviceFileBackingInfo).GetVirtualDeviceFileBackingInfo()
		rename(&file.FileName)
		file.Datastore = spec.Datastore
	}
	return nil
}
