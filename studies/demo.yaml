# The whole workflow, offline and smaller, on synthetic files in the Census format.
name: demo
source: synthetic
seeds: [0, 1, 2]
acs:
  groups:
    A: [UT, NH, SD, WY]
    B: [TX, CA, VT, RI]
  survey: clients
tuning:
  trials: 15
