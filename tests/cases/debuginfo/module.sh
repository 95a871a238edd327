# on: 6.1 6.12 newest [arm64]
# A module that is loaded after spile has started, and then one that is loaded already.
module=dummy
cat >script <<END
probe begin { println("ready") }
probe module("$module").function("dummy_init_module") { println("init") }
probe module("$module").function("dummy_setup") { println("setup ", \$dev->mtu, " ", \$numdummies) }
probe module("$module").function("dummy_dev_init").return { println("result ", \$return) }
END
spile_start script
eventually grep -q ready out
check modprobe $module numdummies=2
spile_stop
out_is ready init 'setup 0 2' 'result 0' 'setup 0 2' 'result 0'
err_is

path=$(find "/lib/modules/$(uname -r)/" -name "$module.ko*")
spile -c 'ip link add probed type dummy' -e "probe module(\"$path\").function(\"dummy_dev_init\") {
	println(kernel_string(\$dev->name), \" \", @var(\"numdummies\")) }"
out_is 'probed 2'

# Probes end with their module, so a second load is a loss.
spile_start -e "probe begin { println(\"ready\") }
	probe module(\"$module\").function(\"dummy_dev_init\") { println(\"init\") }"
eventually grep -q ready out
check rmmod $module
check modprobe $module numdummies=1
spile_stop
err_has "^WARNING: module $module has been loaded again"
check rmmod $module
