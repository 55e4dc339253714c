"""The playground: a static site that runs this package in the browser.

build      writes the site
bridge/    the Python that the page calls, on Pyodide
web/       the page
examples/  the programs in its menus
"""
