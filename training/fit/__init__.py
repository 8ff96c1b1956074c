"""From rows and capability files to a model that scores a text against every agent."""
