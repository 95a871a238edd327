# on: host
script='global number = 1, text = "default", bare, array
	probe oneshot { array[1] = 1; printf("%d %s %d\n", number, text, bare + array[1]) }'
spile -G number=-0x10 -G 'text=two words=more' -G bare=41 -e "$script"
out_is '-16 two words=more 42'
spile -G text=123 -G number=5 -G number=6 -e "$script"
out_is '6 123 1'

spile_fails -G numbr=1 -e "$script"
err_has numbr
spile_fails -G number=five -e "$script"
err_has number five
spile_fails -G array=1 -e "$script"
err_has array
spile_fails -G number -e "$script"
err_has number
