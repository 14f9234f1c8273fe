# Half the clients care about SEX × MAR and half about MAR, on ten small states.
name: intersection
datasets: [income]
attributes:
  - {name: SEX, groups: {male: [1], female: [2]}}
  - {name: MAR, groups: {married: [1], unmarried: [2, 3, 4, 5]}}
  - {name: SEX_MAR, cross: [SEX, MAR]}
acs:
  groups:
    A: [ND, NH, SD, WV, WY]
    B: [NM, RI, VT, ME, MT]
  survey: none
  bias:
    income:
      A: {objective: SEX_MAR}
