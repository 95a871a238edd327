# on: host
# A recording of each version of the format reads as it did when it was made. Each is of path-bare,
# run from a deleted file so that its code and symbols are in the recording.
for recording in "$TESTS"/recordings/version-*.path; do
	spile path show "$recording"
	err_is
	out_is_file "${recording%.path}.out"
done
