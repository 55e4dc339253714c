"""The playground: a static site that runs this package in the browser.

build      writes the site
bridge/    the Python that the page calls, on Pyodide
web/       the page
examples/  the programs in its menus. The first line of each is its title
licences/  for the npm packages that ship none. A new version of one needs its file checked
"""
