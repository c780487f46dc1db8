# Jobs and chats of these users see these paths as root does. Secrets and homes stay closed.
# To switch it on, copy it to /etc/zino/host/. See zino-host(8).
look:
  users: [root, "@sudo"]
  tools: [disk_use, host_read, host_status, journal, packages, unit_status]
  paths: [/etc, /var, /run, /srv, /opt, /usr, /lib, /bin, /sbin, /boot]
