description: Host system, memory, disks, ports, network, timers and more.
parameters:
  type: object
  properties:
    show:
      type: string
      enum: [system, memory, disks, inodes, raid, processes, ports, network, dns, firewall, mounts,
             timers, containers, certificates, upgrades, problems]
    name:
      type: string
      description: Only this port, timer or path; a name for dns; a container, with its log
  required: [show]
builtin: host_status
read_only: true
outside: true
