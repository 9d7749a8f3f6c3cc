libraries += cc.find_library('resolv')
sources += files(
  'code.c',
  'data.c',
  'page.c',
  'source.c',
  'table.c',
)

# The page's sources become two C strings, between which its data goes.
fs = import('fs')
script = ''
foreach name : ['words', 'data', 'costs', 'verdict', 'lanes', 'timeline', 'flame', 'table', 'functions', 'calls', 'main']
  script += fs.read(name + '.js')
endforeach
page = fs.read('page.html').replace('/* page.css */', fs.read('page.css')).replace('/* scripts */', script)
halves = page.replace('\\', '\\\\').replace('\n', '\\n').split('@DATA@')
page_assets = configuration_data()
page_assets.set_quoted('PAGE_HEAD', halves[0])
page_assets.set_quoted('PAGE_TAIL', halves[1])
configure_file(output: 'page_assets.h', configuration: page_assets)
