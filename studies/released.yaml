# The authors' rows and split, used as their released code does.
name: released
source: release
sensitive_inputs: true
settings:
  local_fair:
    swap_objective: [employment] # there, each client mitigates the attribute that is not its own
