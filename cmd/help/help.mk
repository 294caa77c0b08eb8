# The guides that `prof help TOPIC` prints are built into prof as plain text. Every page in
# Documentation/ is offered to the converter, which skips the man pages of commands.
GUIDE_PAGES := $(filter-out %/internals.adoc,$(sort $(wildcard Documentation/*.adoc)))
GUIDES_TEXT := $(BUILD)/cmd/help/guides.txt

# The folder is a prerequisite so that removing a page also removes its guide.
$(GUIDES_TEXT): cmd/help/plain-text.awk Documentation $(GUIDE_PAGES) \
		$(wildcard Documentation/include/*.adoc Documentation/screens/*.txt)
	@mkdir -p $(@D)
	@echo '  GUIDES  $@'
	@LC_ALL=C awk -f $< $(GUIDE_PAGES) >$@.new && mv $@.new $@

$(BUILD)/cmd/help/guides.o: $(GUIDES_TEXT)
$(BUILD)/cmd/help/guides.o lint: CPPFLAGS += -DGUIDES_TEXT='"$(GUIDES_TEXT)"'
