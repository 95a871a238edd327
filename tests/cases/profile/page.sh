# on: host
# One function has a name that would run as code if the page took it for markup.
export JIT_NAME='</script><!--<img src=x onerror="injected=1">&amp;\"' JIT_CALLS=10000000
spile profile -o page.html -c "$PROGRAMS/stacks spin 100; $PROGRAMS/stacks jit"
rm "$(cat out)"
check python3 "$TESTS/cases/profile/page.py" page.html "$BUILD/flame-graph.png" "$JIT_NAME"
