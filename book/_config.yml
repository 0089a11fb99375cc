title: "fdalab: regression beyond the straight line"
author: The fdalab authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "**/.ipynb_checkpoints", "book/_build", "build"]

# The book shows the stored outputs; `make test` checks that they are current.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [dollarmath]

html:
  home_page_in_navbar: true

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
  config:
    # Left alone, this loads two scripts from the network.
    nb_ipywidgets_js: {}
    myst_heading_anchors: 2
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_ivar: true
    default_role: literal
    html_title: fdalab
    html_static_path: [book/_static]
    html_css_files: [course.css]
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
