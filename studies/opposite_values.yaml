# One attribute, with clients biased toward its opposite values, on ten small states.
name: opposite_values
datasets: [income]
attributes:
  - {name: SEX, groups: {male: [1], female: [2]}}
acs:
  groups:
    A: [ND, NH, SD, WV, WY]
    B: [NM, RI, VT, ME, MT]
  survey: none
  bias:
    income:
      A: {objective: SEX, steps: []} # men earn more already
      B: {objective: SEX, steps: [{remove: 0.85, where: {SEX: [1], label: [1]}}]}
sensitive_inputs: true # or a model could hardly follow a client's bias
methods: [local, local_fair, fedavg, puffle, puffle_matched, reweighing, fedminmax]
settings:
  puffle_matched: {use: puffle, label: "PUFFLE, matched", disparity: mean_client}
