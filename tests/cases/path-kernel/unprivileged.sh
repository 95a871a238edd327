# on: host
chmod 777 .
cp "$SPILE" spile
setpriv --reuid 65534 --regid 65534 --clear-groups ./spile path record --kernel -- touch ran 2>err
same $? 1
err_has 'needs root|as root'
check test ! -e ran -a ! -e spile.path
