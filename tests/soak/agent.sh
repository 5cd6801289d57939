# shellcheck shell=sh
# The soak's agent. A task's id ends in its story. It goes by its prompt and its files alone, as it may be
# killed anywhere. Each file that it has written whole gets a receipt, kept on another disk.
id=$DELIVERY_TASK_ID
write() {
  token="$1 $id $(cat /proc/sys/kernel/random/uuid)"
  mkdir -p "work/$id" && echo "$token" >"work/$id/${token##* }" && echo "$token" >>"$NOTES/receipts"
}
told() { grep -q "$1" "$PROMPT"; }
break_once() {
  if told "error: $1"; then
    rm -f "$1"
  elif [ ! -e "work/$id/broke" ]; then
    touch "$1" "work/$id/broke"
  fi
}

case $id in *-stash) write aside && git stash --quiet --include-untracked -- "work/$id/${token##* }" ;; esac
write work
case $id in
  *-commit) git add --all && git commit --quiet -m "Begin $id" ;;
  *-check) break_once fails-check ;;
  *-ci) break_once fails-ci ;;
  *-pushed) told "error: fails-ci" && rm -f fails-ci ;;
  *-conflict) if [ ! -s "$id.txt" ] || grep -q '<<<<' "$id.txt"; then echo ours >"$id.txt"; fi ;;
  *-redirect | *-kill | *-revive) told "Go on" || { reached "$id.waits" && sleep 3600; } ;;
esac
echo "Working on $id."
sleep 1
write work
