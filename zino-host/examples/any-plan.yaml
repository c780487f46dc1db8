# These users can approve any plan from a phone. Whoever has their chat account then has root.
# To switch it on, copy it to /etc/zino/host/. See zino-host(8).
any_plan:
  users: [root, "@sudo"]
  # A plan's file steps must stay within these. Its commands can reach anything.
  paths: [/etc, /srv, /opt, /usr/local, /var/www, /var/log, /var/cache]

# For each user, the chat accounts whose yes counts. No yes counts until you add one:
# approvers:
#   alice: ["telegram:123456789", "matrix:@alice:example.org"]
