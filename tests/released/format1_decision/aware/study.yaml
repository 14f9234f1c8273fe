# What `fedbenefit decide` understood. Edit it, and run `fedbenefit decide` on this file.
# A column is a number, a category, or to ignore. `objectives` takes lines of `client: attribute`.
# Any other key of a study can be added: see docs/configuration.md.
name: patients
output: .
source: table
datasets: [data]
attributes:
- name: sex
table:
  path: ../patients.csv
  client: site
  label: died
  positive: 'yes'
  columns:
    age: number
    height: number
    marker: number
    sex: category
    ward: category
  objectives: {}
methods: []
decision:
  fairness: equalised_odds
  limit: 0.05
  measure: null
  miss_cost: 2.0
  attribute_at_decision: true
  margin: 0.01
  min_cell: 10
  methods: []
seed: 2025
# Checksum as first written, so that your edits are never overwritten: 0176404d25fc
