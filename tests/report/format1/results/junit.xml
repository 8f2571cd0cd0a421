<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="indoubt bench" time="4.000" tests="8" failures="0" errors="2">
  <testsuite name="indoubt bench" time="4.000" tests="8" failures="0" errors="2" skipped="0">
    <testcase classname="scenarios" name="altered/retry/default">
      <error message="t was altered again by a retry, and the WAL does not show what ALTER did" />
    </testcase>
    <testcase classname="scenarios" name="decoy/retry/default">
      <system-out>it: once</system-out>
    </testcase>
    <testcase classname="scenarios" name="doubled/retry/default">
      <system-out>it: duplicate</system-out>
    </testcase>
    <testcase classname="scenarios" name="held/retry/default">
      <system-out>it: duplicate</system-out>
    </testcase>
    <testcase classname="scenarios" name="renewed/retry/default">
      <system-out>it: duplicate</system-out>
    </testcase>
    <testcase classname="scenarios" name="untimed/retry/default">
      <error message="kill never struck, because the request finished within its timeout. Make the request slower, or name a slow one with &quot;at&quot; (played 4 times)" />
    </testcase>
    <testcase classname="scenarios" name="upsert/retry/default">
      <system-out>it: misreported</system-out>
    </testcase>
    <testcase classname="scenarios" name="voucher/retry/default">
      <system-out>it: once</system-out>
    </testcase>
  </testsuite>
</testsuites>
