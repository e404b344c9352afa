package main

import (
	"context"
	"fmt"
	"os"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/units"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/types"
)

// Enough hosts to keep five masters apart.
const hostCount = 5

var (
	templates  = []string{"debian-13", "debian-12"}
	portGroups = []string{"nodes", "backend"}
)

// inventory builds the lab's objects through the simulator's own API.
type inventory struct {
	ctx          context.Context
	client       *vim25.Client
	datastoreDir string

	folders *object.DatacenterFolders
	cluster *object.ClusterComputeResource
	hosts   []*object.HostSystem
}

// populate fills an empty vCenter, and returns a function that removes the datastore's files.
func populate(ctx context.Context, model *simulator.Model) (func(), error) {
	dir, err := os.MkdirTemp("", "vcenter-datastore-")
	if err != nil {
		return func() {}, err
	}
	remove := func() { _ = os.RemoveAll(dir) }

	client, err := vim25.NewClient(ctx, model.Service)
	if err != nil {
		return remove, err
	}
	lab := &inventory{ctx: ctx, client: client, datastoreDir: dir}
	for _, add := range []func() error{lab.addCluster, lab.addHosts, lab.addPortGroups, lab.addTemplates} {
		if err := add(); err != nil {
			return remove, err
		}
	}
	return remove, nil
}

// await waits for a task that was just started, and returns the object that it made, if any.
func (lab *inventory) await(task *object.Task, err error) (types.ManagedObjectReference, error) {
	var made types.ManagedObjectReference
	if err != nil {
		return made, err
	}
	info, err := task.WaitForResult(lab.ctx)
	if err == nil {
		made, _ = info.Result.(types.ManagedObjectReference)
	}
	return made, err
}

func (lab *inventory) addCluster() error {
	datacenter, err := object.NewRootFolder(lab.client).CreateDatacenter(lab.ctx, "lab")
	if err != nil {
		return err
	}
	if lab.folders, err = datacenter.Folders(lab.ctx); err != nil {
		return err
	}
	spec := types.ClusterConfigSpecEx{DrsConfig: &types.ClusterDrsConfigInfo{
		Enabled:           new(true),
		DefaultVmBehavior: types.DrsBehaviorFullyAutomated,
	}}
	if lab.cluster, err = lab.folders.HostFolder.CreateCluster(lab.ctx, "compute", spec); err != nil {
		return err
	}
	_, err = lab.await(lab.cluster.Reconfigure(lab.ctx, &spec, true))
	return err
}

func (lab *inventory) addHosts() error {
	for number := 1; number <= hostCount; number++ {
		spec := types.HostConnectSpec{HostName: fmt.Sprintf("esx%d", number)}
		ref, err := lab.await(lab.cluster.AddHost(lab.ctx, spec, true, nil, nil))
		if err != nil {
			return err
		}
		host := object.NewHostSystem(lab.client, ref)
		datastores, err := host.ConfigManager().DatastoreSystem(lab.ctx)
		if err != nil {
			return err
		}
		if _, err := datastores.CreateLocalDatastore(lab.ctx, "storage", lab.datastoreDir); err != nil {
			return err
		}
		lab.hosts = append(lab.hosts, host)
	}
	return nil
}

func (lab *inventory) addPortGroups() error {
	config := &types.VMwareDVSConfigSpec{Name: "switch"}
	ref, err := lab.await(lab.folders.NetworkFolder.CreateDVS(lab.ctx, types.DVSCreateSpec{ConfigSpec: config}))
	if err != nil {
		return err
	}
	dvs := object.NewDistributedVirtualSwitch(lab.client, ref)

	members := &types.DVSConfigSpec{}
	for _, host := range lab.hosts {
		members.Host = append(members.Host, types.DistributedVirtualSwitchHostMemberConfigSpec{
			Operation: string(types.ConfigSpecOperationAdd),
			Host:      host.Reference(),
		})
	}
	if _, err := lab.await(dvs.Reconfigure(lab.ctx, members)); err != nil {
		return err
	}
	var specs []types.DVPortgroupConfigSpec
	for _, name := range portGroups {
		binding := string(types.DistributedVirtualPortgroupPortgroupTypeEarlyBinding)
		specs = append(specs, types.DVPortgroupConfigSpec{Name: name, Type: binding, NumPorts: 1})
	}
	_, err = lab.await(dvs.AddPortgroup(lab.ctx, specs))
	return err
}

func (lab *inventory) templateDevices() (object.VirtualDeviceList, error) {
	var devices object.VirtualDeviceList
	controller, err := devices.CreateSCSIController("pvscsi")
	if err != nil {
		return nil, err
	}
	devices = append(devices, controller)

	disk := devices.CreateDisk(controller.(types.BaseVirtualController), types.ManagedObjectReference{}, "")
	disk.CapacityInKB = 20 * units.GB / units.KB
	disk.StorageIOAllocation = &types.StorageIOAllocationInfo{Limit: types.NewInt64(-1)}
	devices = append(devices, disk)

	portGroup, err := find.NewFinder(lab.client).Network(lab.ctx, "/lab/network/nodes")
	if err != nil {
		return nil, err
	}
	backing, err := portGroup.EthernetCardBackingInfo(lab.ctx)
	if err != nil {
		return nil, err
	}
	nic, err := devices.CreateEthernetCard("vmxnet3", backing)
	return append(devices, nic), err
}

func (lab *inventory) addTemplates() error {
	for _, name := range templates {
		if err := lab.addTemplate(name); err != nil {
			return err
		}
	}
	return nil
}

func (lab *inventory) addTemplate(name string) error {
	devices, err := lab.templateDevices()
	if err != nil {
		return err
	}
	spec := types.VirtualMachineConfigSpec{
		Name:     name,
		GuestId:  string(types.VirtualMachineGuestOsIdentifierDebian11_64Guest),
		Version:  hardwareVersion,
		NumCPUs:  2,
		MemoryMB: 2048,
		Files:    &types.VirtualMachineFileInfo{VmPathName: "[storage]"},
		Tools:    &types.ToolsConfigInfo{ToolsVersion: 12448},
	}
	if spec.DeviceChange, err = devices.ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd); err != nil {
		return err
	}
	pool, err := lab.cluster.ResourcePool(lab.ctx)
	if err != nil {
		return err
	}
	ref, err := lab.await(lab.folders.VmFolder.CreateVM(lab.ctx, spec, pool, lab.hosts[0]))
	if err != nil {
		return err
	}
	return object.NewVirtualMachine(lab.client, ref).MarkAsTemplate(lab.ctx)
}
