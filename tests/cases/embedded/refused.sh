# on: host
# C that writes, or that is outside the subset, is refused at its own line, if a probe reaches it.
refused() {
	printf 'function f:long(n:long) %%{\n\tint i = 0;\n\t%s\n%%}\nprobe begin { f(1) }\n' "$1" >a.stp
	spile_fails -g -p4 a.stp
	err_has 'a.stp:3:' "$2"
}

refused 'current->prio = i;' 'writes to the traced system'
refused '*(int *)STAP_ARG_n = 1;' 'writes to the traced system'
refused 'int *p = (int *)STAP_ARG_n; p[1]++;' 'writes to the traced system'
refused 'strcpy(current->comm, "x");' 'writes to the traced system'
refused 'memset((void *)STAP_ARG_n, 0, 8);' 'writes to the traced system'
refused 'msleep(1);' 'msleep\(\) is not among'
refused 'goto out;' 'no goto'
refused 'static int calls; calls++;' 'make it a global'
refused 'i = current->pdi;' "no member 'pdi'.*pid"
refused 'i = NO_SUCH_MACRO;' "'NO_SUCH_MACRO' is not known"
refused 'double d;' 'floating point'
refused 'i = (1;' "expected '\)'"

spile -g -e 'function unused() %{ msleep(1); %} probe oneshot { println("fine") }'
out_is fine
spile_fails -e 'probe begin { println(%{ 1 ) }'
err_has 'no closing %}'

# A script needs -g for its C, and a tapset does not.
mkdir library
echo 'function one:long() %{ STAP_RETURN(1); %}' >library/one.stp
spile_fails -E "$(cat library/one.stp)" -e 'probe oneshot { println(one()) }'
err_has 'embedded C in a script needs -g at <input-2>:1:21'
spile -I library -e 'probe oneshot { println(one()) }'
out_is 1

# What cannot be known beforehand is a run-time error.
failing() {
	spile_fails -g -e "function f:long(n:long) %{ $1 %} probe oneshot { println(f(8)) }"
	err_has "$2"
}

failing 'char a[8]; a[STAP_ARG_n * 100] = 1;' 'outside its own variables'
failing 'int i, *p = &i; p = (int *)STAP_ARG_n; *p = 1;' 'outside its own variables'
failing 'STAP_RETVALUE = *(int *)STAP_ARG_n;' 'fault'
failing 'for (;;) STAP_RETVALUE++;' 'gone round'
failing 'STAP_ERROR("it is %d", (int)STAP_ARG_n);' 'it is 8'
