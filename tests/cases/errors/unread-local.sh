# on: host
# A script's own local draws its warning whatever its name, and one made from C draws none.
spile -p2 -g -e 'function f:long () %{ int unread = 1; STAP_RETURN(2); %} probe oneshot { __spare = 1; println(f()) }'
err_has "the local variable '__spare' is never read"
file_counts err 1 WARNING
