# on: host [arm64]
# target: tests/patch-driver
# Sites follow fork, vfork and exec, and a library through each load. Handlers see arguments.
. "$TESTS/cases/patch/common"

drive -c "$victim family" "$victim:entries:step:sum" "$PROGRAMS/libpatch-plug.so:entries:plug"
out_is '= step 12111' '= plug 10'
err_is

# So they do from a shell, which has no site itself.
drive -s -c "$victim heir; $victim heir; exit 3" "$victim:entries:step:sum"
out_is 'Child process exited with status 3' '= step 2000'
err_is

# A site that a handler asks for is live when the call returns.
drive -c "$victim-fixed time 1000" "$victim-fixed:entries:load_first:ask"
out_has '^= added 1000$'
err_is
