sources += files(
  'compose.c',
  'event_tools.c',
  'run.c',
  'summary_tools.c',
)

# Each script becomes a C string: scripts/follow.bt is FOLLOW_BT.
snoop_scripts = configuration_data()
foreach name : [
  'biolatency', 'calls_x86', 'execsnoop', 'follow', 'handlers', 'hardirqs', 'offcputime', 'opensnoop', 'rounds',
  'runqlat', 'softirqs', 'tcpconnect',
]
  text = import('fs').read('scripts' / name + '.bt')
  snoop_scripts.set_quoted(name.to_upper() + '_BT', text.replace('\\', '\\\\').replace('\n', '\\n'))
endforeach
configure_file(output: 'scripts.h', configuration: snoop_scripts)
