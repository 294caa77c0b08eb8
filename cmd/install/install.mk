# make install, make uninstall and make deb.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
ZSHDIR ?= $(DATADIR)/zsh/site-functions
VERSION := $(shell sed -n 's/^.define PROF_VERSION "\(.*\)"/\1/p' cmd/commands.h)
MAN_PAGES := $(shell sed -sn '1s/^= \(.*\)(\([0-9]\))$$/\1.\2/p' $(PAGES))

# Gives the command `$(1) MODE SOURCE DESTINATION` for each installed file.
define installed_files
$(call $(1),755,$(PROGRAM),$(BINDIR)/prof)
$(call $(1),644,lib/include/prof/labels.h,$(INCLUDEDIR)/prof/labels.h)
$(call $(1),644,$(BUILD)/prof.pc,$(DATADIR)/pkgconfig/prof.pc)
$(call $(1),644,cmd/install/prof.bash,$(DATADIR)/bash-completion/completions/prof)
$(call $(1),644,cmd/install/prof.zsh,$(ZSHDIR)/_prof)
endef
install_file = install -D -m $(1) $(2) "$(DESTDIR)$(3)"
remove_file = rm -f "$(DESTDIR)$(3)"
page_path = $(MANDIR)/man$(subst .,,$(suffix $(1)))/$(1)

.PHONY: install uninstall deb install-pages

$(BUILD)/man/made: $(PAGES) $(wildcard Documentation/include/*.adoc)
	@$(MAKE) doc
	@touch $@

install: $(PROGRAM) $(if $(shell command -v asciidoctor),install-pages)
	@sed 's|@INCLUDEDIR@|$(subst $() ,\\ ,$(INCLUDEDIR))|; s|@VERSION@|$(VERSION)|' \
		cmd/install/prof.pc.in | install -m 644 /dev/stdin $(BUILD)/prof.pc
	$(call installed_files,install_file)
	@command -v asciidoctor >/dev/null || echo "No man pages were installed: they take asciidoctor." >&2

install-pages: $(BUILD)/man/made
	@$(foreach page,$(MAN_PAGES),$(call install_file,644,$(BUILD)/man/$(page),$(call page_path,$(page))) &&) true

uninstall:
	$(call installed_files,remove_file)
	@$(foreach page,$(MAN_PAGES),$(call remove_file,,,$(call page_path,$(page))) &&) true
	@! test -d "$(DESTDIR)$(INCLUDEDIR)/prof" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(INCLUDEDIR)/prof"

deb: $(PROGRAM) $(BUILD)/man/made
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/prof PREFIX=/usr ZSHDIR=/usr/share/zsh/vendor-completions
	@cmd/install/make-deb $(BUILD)/deb $(VERSION) $(BUILD)
