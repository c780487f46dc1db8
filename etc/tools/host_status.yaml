description: Host memory, processes, ports, mounts, certificates or upgrades.
parameters:
  type: object
  properties:
    show: {type: string, enum: [memory, processes, ports, mounts, certificates, upgrades]}
  required: [show]
builtin: host_status
read_only: true
outside: true
