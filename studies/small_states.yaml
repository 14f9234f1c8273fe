# The Census study on ten small states: about 22 MB of downloads.
name: small_states
acs:
  groups:
    A: [ND, NH, SD, WV, WY]
    B: [NM, RI, VT, ME, MT]
  survey: clients
