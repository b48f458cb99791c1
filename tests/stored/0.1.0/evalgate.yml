version: 1
results: {files: labels.csv}
strata: {channel: [web], intent: [status, refund]}
thresholds: [{min: 90%}]
