# Five-valued marital status and race, on ten small states without biasing.
name: many_groups
datasets: [income]
attributes:
  - name: MAR
    groups: {married: [1], widowed: [2], divorced: [3], separated: [4], never married: [5]}
  - name: RACE
    column: RAC1P
    groups: {White: [1], Black: [2], Native: [3, 4, 5], Asian or Pacific: [6, 7], other: [8, 9]}
acs:
  groups:
    A: [ND, NH, SD, WV, WY]
    B: [NM, RI, VT, ME, MT]
  survey: none
  bias:
    income:
      A: {objective: MAR, steps: []}
      B: {objective: RACE, steps: []}
verdicts: {min_group_rows: 20}
