description: Checks this host's units and journal side by side, and says what to do first. For root and the group adm.
steps:
  units:
    agent: sysadmin
    message: Which units have failed, and why? If none has, say only that. {{input}}
    retries: 1
    next: advice
  journal:
    agent: sysadmin
    message: Which errors of the last 24 hours in the journal matter? If none does, say only that. {{input}}
    retries: 1
    next: advice
  advice:
    agent: sysadmin
    tools: []
    message: |
      Turn these two reports on this host into a short list of what to do, most urgent first.

      Units:
      {{units}}

      Journal:
      {{journal}}
