# Temporal's dynamic configuration. Its default of 10 list calls a second is too few for a dashboard.
frontend.namespaceRPS.visibility:
  - value: 1000
# With one server, more partitions only make a task wait to be forwarded.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
