# Regret, planning time and the cost of learning.

measure_workloads default 'under default settings'
