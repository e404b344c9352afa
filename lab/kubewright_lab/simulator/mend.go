package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/esx"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const hardwareVersion = "vmx-19"

// mend corrects the simulator where it differs from vCenter in ways that the vSphere provider notices.
func mend(model *simulator.Model) {
	// Its hosts are too small for any cluster, though nothing but a capacity check would notice.
	esx.HostSystem.Summary.Hardware.NumCpuThreads = 64
	esx.HostSystem.Summary.Hardware.MemorySize = 512 << 30

	collector := &sessionCollector{}
	collector.Self = model.ServiceContent.PropertyCollector
	model.Map().Put(collector)

	drs := &storageDRS{}
	drs.Self = *model.ServiceContent.StorageResourceManager
	model.Map().Put(drs)

	mover := model.Map().Put(&poolMover{mo.ExtensibleManagedObject{Self: types.ManagedObjectReference{Type: "PoolMover", Value: "mover"}}})

	storagePolicies := &policies{vms: model.Map()}
	simulator.RegisterEndpoint(storagePolicies.serve)

	// A real power-on takes a while. The hypervisor uses the time to take a VM's last boot off the network.
	model.DelayConfig.MethodDelay = map[string]int{"PowerOnVM_Task": 500}

	esx.HardwareVersion = hardwareVersion

	model.Map().Handler = func(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
		var fault types.BaseMethodFault
		switch request := method.Body.(type) {
		case *types.CloneVM_Task:
			giveNewIdentity(&request.Spec)
			deployAsVM(ctx, request)
		case *types.RelocateVM_Task:
			withVM(ctx, request.This, func(vm *simulator.VirtualMachine) { fault = moveFiles(ctx, vm, &request.Spec) })
		case *types.RetrieveProperties:
			findClusters(request.SpecSet)
		case *types.RetrievePropertiesEx:
			findClusters(request.SpecSet)
		case *types.ReconfigVM_Task:
			assignMacAddresses(&request.Spec)
			storagePolicies.assign(request.This, &request.Spec)
			withVM(ctx, request.This, func(vm *simulator.VirtualMachine) {
				keepSwapPlacement(vm, &request.Spec)
				fault = takeToolsReport(ctx, vm, &request.Spec)
			})
		case *types.PowerOffVM_Task, *types.ShutdownGuest, *types.ResetVM_Task:
			withVM(ctx, method.This, func(vm *simulator.VirtualMachine) { publish(ctx, vm, toolsReport{}) })
		case *types.MoveIntoResourcePool:
			method.This = mover.Reference()
		case *types.CreateFilter:
			sortProperties(&request.Spec)
		case *types.QueryConfigOption:
			reportHardwareVersion(ctx, request.This)
		case *types.Destroy_Task:
			leaveRules(ctx, request.This)
		}
		return nil, fault
	}
}

func withVM(ctx *simulator.Context, ref types.ManagedObjectReference, change func(*simulator.VirtualMachine)) {
	if vm, ok := ctx.Map.Get(ref).(*simulator.VirtualMachine); ok {
		ctx.WithLock(vm, func() { change(vm) })
	}
}

var macAddresses atomic.Uint32

// The simulator's own MAC addresses repeat, which a DHCP server would notice.
func assignMacAddresses(spec *types.VirtualMachineConfigSpec) {
	for _, change := range spec.DeviceChange {
		device, ok := change.GetVirtualDeviceConfigSpec().Device.(types.BaseVirtualEthernetCard)
		if ok && device.GetVirtualEthernetCard().MacAddress == "" {
			card, number := device.GetVirtualEthernetCard(), macAddresses.Add(1)
			card.AddressType = string(types.VirtualEthernetCardMacTypeAssigned)
			card.MacAddress = fmt.Sprintf("00:50:56:80:%02x:%02x", byte(number>>8), byte(number))
		}
	}
}

// The provider's wait for a guest's address must hear of guest.ipStack before guest.net, though it asks the other way round.
func sortProperties(spec *types.PropertyFilterSpec) {
	for _, wanted := range spec.PropSet {
		slices.Sort(wanted.PathSet)
	}
}

// The simulator derives UUIDs from a VM's path, so a rebuilt VM would pass for the one that it replaces.
func giveNewIdentity(spec *types.VirtualMachineCloneSpec) {
	if spec.Config == nil {
		spec.Config = &types.VirtualMachineConfigSpec{}
	}
	for _, id := range []*string{&spec.Config.Uuid, &spec.Config.InstanceUuid} {
		if *id == "" {
			*id = uuid.NewString()
		}
	}
}

// The simulator deploys a library's item as one more template. An item is what lies in a folder of this name.
func deployAsVM(ctx *simulator.Context, request *types.CloneVM_Task) {
	if source, ok := ctx.Map.Get(request.This).(*simulator.VirtualMachine); ok {
		if folder, ok := ctx.Map.Get(*source.Parent).(*simulator.Folder); ok && folder.Name == "library-items" {
			request.Spec.Template = false
		}
	}
}

// The provider asks for a compute cluster under its base type, which the simulator takes for another object.
func findClusters(specs []types.PropertyFilterSpec) {
	for _, spec := range specs {
		for i := range spec.ObjectSet {
			if ref := &spec.ObjectSet[i].Obj; ref.Type == "ComputeResource" && strings.HasPrefix(ref.Value, "domain-c") {
				ref.Type = "ClusterComputeResource"
			}
		}
	}
}

// poolMover has a method that the simulator's resource pools lack.
type poolMover struct{ mo.ExtensibleManagedObject }

func (*poolMover) MoveIntoResourcePool(ctx *simulator.Context, request *types.MoveIntoResourcePool) soap.HasFault {
	for _, ref := range request.List {
		withVM(ctx, ref, func(vm *simulator.VirtualMachine) { vm.ResourcePool = &request.This })
	}
	return &methods.MoveIntoResourcePoolBody{Res: &types.MoveIntoResourcePoolResponse{}}
}

// The simulator drops swapPlacement, which would show as a diff for ever.
func keepSwapPlacement(vm *simulator.VirtualMachine, spec *types.VirtualMachineConfigSpec) {
	if spec.SwapPlacement != "" {
		vm.Config.SwapPlacement = spec.SwapPlacement
	} else if vm.Config.SwapPlacement == "" {
		vm.Config.SwapPlacement = string(types.VirtualMachineConfigInfoSwapPlacementTypeInherit)
	}
}

// The provider compares this number with the VM's version. Were it another, each update would try an upgrade and fail.
func reportHardwareVersion(ctx *simulator.Context, ref types.ManagedObjectReference) {
	browser, ok := ctx.Map.Get(ref).(*simulator.EnvironmentBrowser)
	if !ok {
		return
	}
	ctx.WithLock(browser, func() {
		browser.QueryConfigOptionResponse.Returnval = &types.VirtualMachineConfigOption{
			Version:         hardwareVersion,
			DefaultDevice:   esx.VirtualDevice,
			HardwareOptions: types.VirtualHardwareOption{HwVersion: int32(types.MustParseHardwareVersion(hardwareVersion))},
		}
	})
}

// vCenter drops a deleted VM from its anti-affinity rules. Left in, it would fail every refresh of the rule.
func leaveRules(ctx *simulator.Context, ref types.ManagedObjectReference) {
	vm, ok := ctx.Map.Get(ref).(*simulator.VirtualMachine)
	if !ok || vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
		return
	}
	for _, entity := range ctx.Map.All("ClusterComputeResource") {
		cluster := entity.(*simulator.ClusterComputeResource)
		ctx.WithLock(cluster, func() {
			for _, rule := range cluster.ConfigurationEx.(*types.ClusterConfigInfoEx).Rule {
				if apart, ok := rule.(*types.ClusterAntiAffinityRuleSpec); ok {
					simulator.RemoveReference(&apart.Vm, ref)
				}
			}
		})
	}
}
