results: {files: results.csv, covers: [prompts/**]}
strata: [category]
require: no-worse
must_pass:
  - match: {tags: golden}
