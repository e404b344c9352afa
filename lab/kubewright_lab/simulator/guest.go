package main

import (
	"encoding/json"
	"net/netip"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// The hypervisor stands in for VMware Tools by setting this extraConfig key to a toolsReport, as JSON.
const toolsReportKey = "lab.guest"

type toolsReport struct {
	HostName string
	Gateway  string
	Nics     []struct {
		Mac       string
		Addresses []netip.Prefix
	}
}

// takeToolsReport turns the key into the VM's guest properties. It is never stored.
func takeToolsReport(ctx *simulator.Context, vm *simulator.VirtualMachine, spec *types.VirtualMachineConfigSpec) types.BaseMethodFault {
	index := slices.IndexFunc(spec.ExtraConfig, func(option types.BaseOptionValue) bool {
		return option.GetOptionValue().Key == toolsReportKey
	})
	if index < 0 {
		return nil
	}
	var report toolsReport
	text, _ := spec.ExtraConfig[index].GetOptionValue().Value.(string)
	if json.Unmarshal([]byte(text), &report) != nil {
		return &types.InvalidArgument{InvalidProperty: toolsReportKey}
	}
	spec.ExtraConfig = slices.Delete(spec.ExtraConfig, index, index+1)
	if vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
		publish(ctx, vm, report)
	}
	return nil
}

func publish(ctx *simulator.Context, vm *simulator.VirtualMachine, report toolsReport) {
	keys := map[string]int32{}
	for _, device := range vm.Config.Hardware.Device {
		if card, ok := device.(types.BaseVirtualEthernetCard); ok {
			keys[card.GetVirtualEthernetCard().MacAddress] = device.GetVirtualDevice().Key
		}
	}
	var first string
	var nics []types.GuestNicInfo
	for _, reported := range report.Nics {
		key, isCard := keys[reported.Mac]
		if !isCard {
			key = -1
		}
		nic := types.GuestNicInfo{MacAddress: reported.Mac, DeviceConfigId: key, Connected: true, IpConfig: &types.NetIpConfigInfo{}}
		for _, prefix := range reported.Addresses {
			address := prefix.Addr().String()
			nic.IpAddress = append(nic.IpAddress, address)
			nic.IpConfig.IpAddress = append(nic.IpConfig.IpAddress, types.NetIpConfigInfoIpAddress{
				IpAddress: address, PrefixLength: int32(prefix.Bits()),
			})
			if first == "" {
				first = address
			}
		}
		nics = append(nics, nic)
	}
	routes := &types.NetIpRouteConfigInfo{}
	if report.Gateway != "" {
		routes.IpRoute = []types.NetIpRouteConfigInfoIpRoute{
			{Network: "0.0.0.0", Gateway: types.NetIpRouteConfigInfoGateway{IpAddress: report.Gateway}},
		}
	}
	ctx.Update(vm, []types.PropertyChange{
		{Name: "guest.hostName", Val: report.HostName},
		{Name: "guest.ipAddress", Val: first},
		{Name: "guest.ipStack", Val: []types.GuestStackInfo{{IpRouteConfig: routes}}},
		{Name: "guest.net", Val: nics},
	})
}
