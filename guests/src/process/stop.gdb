# Runs the process $pid to the shim's breakpoint, and selects the frame that returns to $site.

# The other threads are left alone, since rankle may be holding their waits.
set non-stop on
# Files and threads cannot be looked for in the rank's own namespaces.
set sysroot /
set auto-load libthread-db off
set libthread-db-search-path /nonexistent
set print thread-events off
set print inferior-events off

eval "attach %d", $pid
set $stopped = 0
set $found = 0
pipe tbreak rankle_stop if ($stopped = $_thread) | cat >/dev/null
commands
  silent
end
continue

if $stopped
  pipe thread $stopped | cat >/dev/null
  set $level = 0
  frame apply all -q -s set $found = $found || $pc == $site, $level += !$found
  if $found
    select-frame level $level
  end
  echo \nThe rank is stopped at the finding.\n
  frame
end

# The first step is meant for the program's frame, so it begins by leaving the shim's.
define hook-stop
  set $found = 0
end
define leave-shim
  if $found
    advance *$site
  end
end
define hook-next
  leave-shim
end
define hook-step
  leave-shim
end
