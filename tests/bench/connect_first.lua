-- Each connection waits before its first request. A busy server would not accept them all in time.
local waiting, milliseconds

function init(args)
  waiting, milliseconds = tonumber(args[1]), tonumber(args[2])
end

function delay()
  waiting = waiting - 1
  return waiting >= 0 and milliseconds or 0
end
