# on: host
# Every result has the very bits that the processor gives.
check python3 "$TESTS/cases/library/floating-point.py" 2000
spile -DMAXACTION=100000 script.stp
out_is_file expected
