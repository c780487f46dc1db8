description: Host system, memory, disks, processes, ports, mounts, certificates or upgrades.
parameters:
  type: object
  properties:
    show: {type: string, enum: [system, memory, disks, processes, ports, mounts, certificates, upgrades]}
  required: [show]
builtin: host_status
read_only: true
outside: true
