# on: host arm64
# A file, standard input or -e, with options on either side.
script='global n = 1 probe oneshot { printdln(" ", n, $#, @1) }'
echo "$script" >script.stp

spile script.stp one
out_is '1 1 one'
spile - one two <script.stp
out_is '1 2 one'
spile one -e "$script" -G n=2 two
out_is '2 2 one'
spile script.stp -Gn=3 one
out_is '3 1 one'
spile script.stp -- -5 -v
out_is '1 2 -5'
err_is
