# on: host
spile -o log -e 'probe oneshot { println(1); switch_file(); println(2); switch_file(); println(3) }'
file_is log 1
file_is log.1 2
file_is log.2 3

# 3,500 lines of 1,000 bytes fill three files of 1,048 lines, and 356 are left.
spile -S 1,2 -o big -e 'probe oneshot { for (i = 0; i < 3500; i++) printf("%-999d\n", i) }'
same "$(echo big*)" 'big.2 big.3'
same "$(wc -c <big.2) $(head -c 4 big.2) $(wc -l <big.3) $(head -c 4 big.3)" '1048000 2096 356 3144'

spile -o 'dated-%Y' -e 'probe oneshot { println(1) }'
file_is dated-2[0-9][0-9][0-9] 1

spile_fails -S 1 -e 'probe oneshot {}'
err_has '-o, which is not given'
spile_fails -S 1,x -o log -e 'probe oneshot {}'
err_has "count takes a number .* not 'x'"
