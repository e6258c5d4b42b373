# `pages.py` copies this file to build/docs and appends the navigation. Paths start from there.
site_name: tfp-lambert
docs_dir: pages
site_dir: site
use_directory_urls: false  # so that the pages open without a server
extra:
  generator: false

theme:
  font: false  # fonts would come from another host
  features: [content.code.copy, navigation.indexes, navigation.tabs]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

validation:
  invalid_links: true
  invalid_link_anchors: true

markdown_extensions:
  - def_list
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub makes, so that a link works both here and in the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../..]
          options:
            allow_inspection: false  # importing TensorFlow would take longer than the whole build
            extensions: [../../docs/site/assigned_methods.py]
            filters:
              - "!^_"
              # Keras and TFP call these, and users do not.
              - "!^experimental_local_measure$"
              - "!^(build|compute_mask|compute_output_shape|(get|from)_config|load_own_variables)$"
              # Only our own code calls these.
              - "!^(distribution_of|of|servable)$"
            heading_level: 1
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options: {ignore_init_summary: true, returns_multiple_items: false, returns_named_value: false}
            separate_signature: true
            line_length: 80
            show_bases: false
            show_root_heading: true
            show_source: false
