"""The screens of the wizard, the picker and the workbench. Each has a template of its own."""
