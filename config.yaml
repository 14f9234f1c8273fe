# The paper's study, and the defaults of every other. A file in studies/ names only what differs:
# its mappings merge with these, and its lists replace them. docs/keys.md has each key.
format: 1
name: paper
output: null # results/<name>

source: census # census | release | synthetic | table
mirror: null # a folder or URL that stands in for the download site
cache: null # downloads that studies share; by default in the user's cache folder

seed: 2025 # every random draw derives from this
seeds: [0, 1, 2, 3, 4] # repeats of each federated run

datasets: [income, employment] # docs/data.md lists the further tasks
test_share: 0.2 # the release has its own split
attributes:
  - name: SEX
    groups: {male: [1], female: [2]}
  - name: MAR
    groups: {married: [1], unmarried: [0, 2, 3, 4, 5]} # the release writes 0 for all of 2 to 5
sensitive_inputs: false # whether the models see SEX, MAR and RAC1P
objective_from: config # config | labels | local_model
fairness: demographic_parity # demographic_parity | equal_opportunity | equalised_odds

acs:
  year: 2018
  horizon: 1-Year
  adjust_income: true # 5-Year incomes in the last year's dollars; false gives folktables' numbers
  groups:
    A: [UT, WI, NH, IN, SD, LA, WV, ND, WY, KS]
    B: [TX, FL, CA, IL, PA, VT, RI, CT, NM, CO]
  survey: all # the states of figure 1: all | clients | none
  max_rows: 20000
  synthetic_rows: 6000 # people a state, with `source: synthetic`
  tasks: {} # further tasks, each a folktables.BasicProblem, as in {degree: {use: "tasks.py:Degree"}}
  bias: # steps run in order; the release's rows are biased already
    income:
      A:
        objective: SEX
        steps:
          - {remove: 0.6, where: {MAR: [2, 3, 4, 5], label: [0]}}
          - {cap: true}
      B:
        objective: MAR
        steps:
          - {remove: 0.5, where: {SEX: [1], label: [1]}}
          - {cap: true}
    employment:
      A:
        objective: MAR
        steps:
          - {cap: true}
      B:
        objective: SEX
        steps:
          - {cap: true}
          - {remove: 0.9, where: {SEX: [1], label: [1]}}

table: # your own data, with `source: table`; `fedbenefit compare` fills this in
  path: null # a file with a client column, or a folder with one file a client
  download: null # in place of a path, a public table: flamby_heart | adult
  client: null
  partition: null # in place of a client column, as in {clients: 5, by: sex, alpha: 0.5}
  site: null # with `decision.federation`, in place of `client`: the name of the one new site
  label: null
  positive: null # a value, or a list of them
  person: null # the column that tells whose row it is, where a person can have several
  outcome: binary # binary | number: what the label holds
  time: null # the column with the time to the event in the label, or to the end of follow-up
  horizon: null # with `time`: the time at which risks are judged, in that column's unit
  weight: null # the column with sampling weights
  current_score: null # the column with the score in use today, which the models are set against
  report_groups: [] # like `attributes`, but only reported on: their columns stay inputs
  names: null # the columns' names, for files without a header
  columns: {} # by name: number | category | ignore
  objectives: {} # by client; the others get the attribute with their largest label disparity
  missing: null # the words for a missing value, in place of NA, NULL, ? and the like
  missing_by_column: {} # further words or codes, as in {chol: [0]}
  same: {} # by column, spellings to merge, as in {sex: {male: [M], female: [F]}}
  keep_spellings: [] # categories in which AA and aa, or 250 and 250.0, are different values
  recode_label: {} # by client, old and new values of the label, as in {South: {1: 0, 2: 1}}
  units: {} # by column, the one unit that its numbers may carry, as in {weight: kg}
  drop: {} # by column, the values whose rows are left out
  drop_incomplete: false # skip rows without a client or label
  decimal: null # "." or ",", where a file leaves it open
  encoding: null
  sheet: null
  extra_headers: 0 # rows below the header that hold no data, such as a survey's questions

methods: [local, local_fair, fedavg, puffle, reweighing, fedminmax]
federations: [mixed, cluster]
trainer: linear # linear | torch
hidden: [] # widths of an MLP's hidden layers, with `trainer: torch`
fairness_library: builtin # what runs local_fair and reweighing: builtin | aif360
runtime: inprocess # what carries the final federated runs: inprocess | flower

tuning:
  trials: 50 # of a Bayesian search; a space without ranges is tried in full
  validation_share: 0.2
  disparity: pooled # what the target bounds: pooled | mean_client
  min_gain: 0.01 # a trial that beats the majority class by less is degenerate
  early_stopping: false # try all trials on a tenth of the rows, and only the best on all of them

# By method. Each method's defaults stand in its class, and docs/keys.md lists them.
settings: {}

frontier: # sweeps these methods over fairness targets
  methods: []
  targets: [0.01, 0.02, 0.05, 0.1, 0.2]

stable:
  methods: [] # federated methods for which to find the clients that would stay

# Varies any keys, as in {over: {sample.rows: [100, 1000]}, repeats: 5}. See docs/sweeps.md.
sweep: null
sample: # what each repeat of a sweep draws from the data
  clients: null # how many take part; by default all
  rows: null # the most training rows per client
  objectives: {} # by attribute, the share of clients that care about it, as in {SEX: 0.8}
  shuffle: 0.0 # the share of rows that swap clients at random; 1 makes all clients alike

verdicts:
  level: 0.95
  margin: 0.0 # a verdict is clear only if the whole interval lies beyond this
  min_group_rows: 0 # of three or more groups, smaller ones stay out of a client's test disparity

figures:
  width: null # inches, such as 3.3 for a column; by default 7.2, or more for very many panels
  font: null # an installed font; by default DejaVu Sans
  colours: [] # of the attributes and curves, in order, as in ["#0072b2", darkorange]

pages: # names for the pages' readers; see docs/report.md
  title: null # by default the study's `name`
  outcome_name: null # what is predicted, as in "death within 14 days"
  good_outcome: false # whether it is a success, such as passing an exam
  unit: null # what the rows are, in the plural; by default people
  column_names: {} # as in {MAR: marital status}
  group_names: {} # as in {sex: {1: men, 0: women}}

decision: # each client's best alone against its best in the federation; see docs/decision.md
  fairness: null # by default the study's `fairness`
  limit: 0.05 # the largest gap between groups, or none
  measure: null # accuracy | balanced_accuracy | brier; by default the second for a rare outcome
  miss_cost: null # in place of a measure: the false alarms that one missed case is worth
  threshold: null # in place of a measure: the risk at which the net benefit counts
  attribute_at_decision: false # whether the models and the rule may read the attributes
  margin: 0.01 # a smaller gain is little gain
  methods: [] # grid methods to set against each client's best alone too, or all
  min_cell: 10 # a client names no level, and gives no count, of fewer rows
  save_predictions: false # write each site's out-of-fold predictions, which are personal data
  partners: false # measure what each of the largest contributors is worth to the others
  federation: null # a federation.npz, to answer one site that had no part in it
