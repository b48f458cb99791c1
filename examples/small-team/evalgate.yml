# A hundred made-up cases that are rerun on every change. `before.csv` stands in for the base's run.
name: Help desk bot
results:
  files: results.csv
  explain: reason
strata: [category]
require: no-worse
must_pass:
  - match: {tags: golden}
