sources += files(
  'browser.c',
  'annotate_json.c',
  'annotate_text.c',
  'browser_code.c',
  'browser_code_screen.c',
  'browser_memory.c',
  'browser_list.c',
  'browser_screen.c',
  'checkup.c',
  'flame.c',
  'listing.c',
  'listing_arrows.c',
  'listing_words.c',
  'latency.c',
  'main_paths.c',
  'report.c',
  'report_json.c',
  'report_layout.c',
  'report_perf.c',
  'report_text.c',
  'run_header.c',
  'script.c',
  'script_json.c',
  'stack.c',
  'stack_json.c',
  'stack_text.c',
  'stat.c',
  'stat_json.c',
  'stat_perf.c',
  'stat_text.c',
  'terminal.c',
  'trace_details.c',
  'trace_json.c',
  'trace_perf.c',
  'trace_stream.c',
  'trace_summary.c',
  'trace_text.c',
  'wording.c',
  'why_json.c',
  'why_text.c',
)

# The flame graph's script and style become C strings.
flame_assets = configuration_data()
foreach macro, name : {'FLAME_CSS': 'flame.css', 'FLAME_JS': 'flame.js'}
  flame_assets.set_quoted(macro, import('fs').read(name).replace('\\', '\\\\').replace('\n', '\\n'))
endforeach
configure_file(output: 'flame_assets.h', configuration: flame_assets)
