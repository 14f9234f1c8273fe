# Each client's accuracy against its disparity as the target moves, on the authors' rows.
name: frontier
source: release
methods: [local, local_fair, puffle]
federations: [mixed]
frontier:
  methods: [local_fair, puffle]
