items:
  - {machineName: master, cpus: 4, memoryGib: 16, diskGib: 60, etcdDiskGib: 20, placement: {memoryReservationGib: 16}}
  - {machineName: general, cpus: 8, memoryGib: 32, diskGib: 120}
  - {machineName: database, cpus: 16, memoryGib: 128, diskGib: 120, placement: {storagePolicy: gold}}
