package main

import (
	"fmt"
	"strings"
	"sync"

	"github.com/vmware/govmomi/pbm/methods"
	pbm "github.com/vmware/govmomi/pbm/simulator"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// policies remembers the storage policy of each VM and disk, which the simulator forgets.
type policies struct {
	pbm.ProfileManager
	assigned sync.Map // VM, or VM:UNIT for a disk -> the policy's id
	vms      *simulator.Registry
}

func (p *policies) serve(service *simulator.Service, _ *simulator.Registry) {
	registry := pbm.New()
	p.ProfileManager = *registry.Get(types.ManagedObjectReference{Type: "PbmProfileProfileManager", Value: "ProfileManager"}).(*pbm.ProfileManager)
	registry.Put(p)
	service.RegisterSDK(registry)
}

func (p *policies) assign(vm types.ManagedObjectReference, spec *types.VirtualMachineConfigSpec) {
	store := func(key string, profiles []types.BaseVirtualMachineProfileSpec) {
		for _, profile := range profiles {
			if defined, ok := profile.(*types.VirtualMachineDefinedProfileSpec); ok {
				p.assigned.Store(key, defined.ProfileId)
			}
		}
	}
	store(vm.Value, spec.VmProfile)
	for _, each := range spec.DeviceChange {
		// By unit, since a new disk has no key yet.
		change := each.GetVirtualDeviceConfigSpec()
		if disk, ok := change.Device.(*types.VirtualDisk); ok && disk.UnitNumber != nil {
			store(fmt.Sprintf("%s:%d", vm.Value, *disk.UnitNumber), change.Profile)
		}
	}
}

func (p *policies) PbmQueryAssociatedProfile(request *pbmtypes.PbmQueryAssociatedProfile) soap.HasFault {
	key, device, isDisk := strings.Cut(request.Entity.Key, ":")
	if vm, ok := p.vms.Get(types.ManagedObjectReference{Type: "VirtualMachine", Value: key}).(*simulator.VirtualMachine); ok && isDisk {
		for _, each := range vm.Config.Hardware.Device {
			if disk, ok := each.(*types.VirtualDisk); ok && fmt.Sprint(disk.Key) == device {
				key = fmt.Sprintf("%s:%d", key, *disk.UnitNumber)
			}
		}
	}
	response := &pbmtypes.PbmQueryAssociatedProfileResponse{}
	if id, ok := p.assigned.Load(key); ok {
		response.Returnval = []pbmtypes.PbmProfileId{{UniqueId: id.(string)}}
	}
	return &methods.PbmQueryAssociatedProfileBody{Res: response}
}
