format: 1
name: patients
output: .
source: table
mirror: null
cache: null
seed: 2025
seeds:
- 0
- 1
- 2
- 3
- 4
datasets:
- data
test_share: 0.2
attributes:
- name: sex
sensitive_inputs: false
objective_from: config
fairness: demographic_parity
table:
  path: ../patients.csv
  download: null
  client: site
  partition: null
  label: died
  positive: 'yes'
  person: null
  names: null
  columns:
    age: number
    height: number
    marker: number
    sex: category
    ward: category
  objectives: {}
  missing: null
  missing_by_column: {}
  same: {}
  units: {}
  drop: {}
  drop_incomplete: false
  decimal: null
  encoding: null
  sheet: null
  extra_headers: 0
methods: []
federations:
- mixed
- cluster
trainer: linear
hidden: []
runtime: inprocess
tuning:
  trials: 50
  validation_share: 0.2
  disparity: pooled
  min_gain: 0.01
settings: {}
frontier:
  methods: []
  targets:
  - 0.01
  - 0.02
  - 0.05
  - 0.1
  - 0.2
verdicts:
  level: 0.95
  margin: 0.0
  min_group_rows: 0
figures:
  width: null
  font: null
  colours: []
decision:
  fairness: demographic_parity
  limit: 0.05
  measure: null
  miss_cost: null
  attribute_at_decision: false
  margin: 0.01
  min_cell: 10
  methods: []
