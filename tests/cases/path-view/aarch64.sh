# on: arm64
# shellcheck disable=SC1091
. "$TESTS/cases/path-view/common"
spile path record -- "$PROGRAMS/path-visits" /dev/null
tree spile.path --function put,touch --depth 1
out_is '5 put' '2 touch'
spile path show --instructions --function touch spile.path
out_counts 2 '<touch\+0x[0-9a-f]+> strb '
out_counts 2 '<begin\+0x[0-9a-f]+> bl .* <touch\+0x0>$'
spile path coverage --lcov spile.path
out_has '^FNDA:5,put$' '^BRDA:'
