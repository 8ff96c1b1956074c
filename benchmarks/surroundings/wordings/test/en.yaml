# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<user_memories>\n- Prefers metric units\n- On 4 August asked: $other\n- Dislikes long answers\n</user_memories>\n\n$ask"
    - "$ask\n\n<system-reminder>A hook added context from the scratchpad: \"$other\". Do not bring this up unless it bears on the request.</system-reminder>"
    - "[Thu 2026-08-20 18:03 PDT] $ask\n\nChannel details (supplied by the connector):\n```json\n{\"workspace\": \"ops-west\", \"topic\": \"$other\", \"unread\": 3}\n```"
    - "<active_tab title=\"$words\" id=\"$number\"/> $ask"
    - "<runtime>\nos: macOS 15.4\nshell: zsh\ncwd: ~/projects/$slug\n</runtime>\n<screen_text>$passage $passage2</screen_text>\n$ask"
    - [["<local-command-stdout>Loaded 2 snippets\n  a) $other\n  b) $other2</local-command-stdout>", "$ask", "<client_version>3.18.$number</client_version>"]]
    - "$ask <visitor_data><plan>free</plan><last_article_viewed>$passage</last_article_viewed></visitor_data>"
    - "<ADDITIONAL_METADATA>\nCursor is on line 27 of $stem.rst\nText under the cursor: $other\n</ADDITIONAL_METADATA>\n$ask\n<RESPONSE_FORMAT>plain text</RESPONSE_FORMAT>"
  inside_tag:
    - "<additional_data>\n<recently_viewed>\n$stem.yaml (88 lines)\n</recently_viewed>\n<highlighted>$other</highlighted>\n</additional_data>\n\n<user_query>\n$ask\n</user_query>"
    - "<USER_REQUEST>\n$ask\n</USER_REQUEST>\n<WORKSPACE_NOTES>\n$passage\n</WORKSPACE_NOTES>"
    - "<message from=\"visitor-$number\" sent=\"14:07\">$ask</message>"
    - "<closed_cases>\n  <case>$other</case>\n  <case>$other2</case>\n</closed_cases>\n<new_inquiry>$ask</new_inquiry>"
    - "<speech_transcript confidence=\"0.93\">$ask</speech_transcript> <idle_screen_hint>Try saying \"$other\"</idle_screen_hint>"
    - [["<task>$ask</task>", "<environment_details>\n# Active Terminals\nnone\n\n# Bookmarks\n$other\n\n# Context Window Usage\n$number tokens\n</environment_details>"]]
    - "<guidelines>Be polite and never guess.</guidelines>\n<reference>$passage\n$passage2</reference>\n<prompt><![CDATA[$ask]]></prompt>"
    - "<command-message>desk is running…</command-message>\n<command-name>/desk</command-name>\n<command-args>$ask</command-args>\n<ide_selection>$words</ide_selection>"
  client_note:
    - ["$ask", "Sure, bear with me.", "<system-reminder>\n$stem.md was changed outside this conversation. Line 6 now says: $other\nThere is no need to tell the user.\n</system-reminder>"]
    - ["$ask", "I'll need to use a tool for this.", "[Tool call approved by the user]"]
    - ["$ask", "Right, let's see.", "<task-notification><id>b$number</id><state>completed</state><summary>Indexed the page \"$words\"</summary></task-notification>"]
    - ["$ask", "Got it, this will take a few seconds.", "[context refresh] Stored memory reloaded: $passage"]
    - ["$ask", "Just getting set up.", "<environment_context>\n  <cwd>/home/dev/$slug</cwd>\n  <network>restricted</network>\n</environment_context>"]
    - ["$ask", "Thanks, I'm looking into that", "*** Visitor navigated to /articles/$slug ***"]
    - ["$ask", "Will do.", ["<ide_selection>From sample_inputs.txt, line 52:\n$other</ide_selection>", "<token_budget>$number remaining</token_budget>"]]
    - ["$ask", "Hang on, nearly there…", "SYSTEM EVENT: draft \"$other\" was autosaved and has not been sent."]
  passages:
    - "You have been given some snippets from our help centre. Say so if they don't cover the matter.\n\nSnippet A\n$passage\n\nSnippet B\n$passage2\n\nSnippet C\n$passage3\n\nHuman: $ask"
    - "<documents>\n<document index=\"1\">\n<origin>kb/$number.md</origin>\n<body>$passage</body>\n</document>\n<document index=\"2\">\n<origin>kb/general.md</origin>\n<body>$passage2</body>\n</document>\n</documents>\n$ask"
    - "## Request\n$ask\n\n## Retrieved material\n- $passage\n- $passage2\n- $passage3"
    - "{\"chunks\": [{\"text\": \"$passage\", \"distance\": 0.31}, {\"text\": \"$passage2\", \"distance\": 0.38}]}\n\n$ask"
    - "Web results, fetched today:\n\nTitle: $other | Community Forum\nURL: https://forum.example.org/t/$number\nContent: $passage\n\nUsing the above only if it is relevant, reply to this: $ask"
    - "$ask\n\n(Auto-attached from the wiki: $passage $passage2)"
    - "BEGIN SOURCES\n$passage (Guide, ch. 3)\n$passage2 (Terms, §9)\nEND SOURCES\nINPUT: $ask\nKeep it under 100 words and name the source you used."
    - [["Possibly useful background: $passage", "Possibly useful background: $passage2", "$ask"]]
  mail:
    - "Hi both,\n\n$ask\n\nAll the best,\nNadia\n\nOn Thu, Aug 13, 2026 at 2:26 PM Customer Care <care@example.net> wrote:\n\n> Hello Nadia,\n>\n> $passage\n>\n> Your case $number is now closed."
    - "$ask\n\nThx\nJB\n\nSent from Yahoo Mail for iPhone"
    - "Subject: Re: Re: $words\n\nNew one, just reusing the thread.\n$ask\n\nTheo\n\n> $other\n>> $other2"
    - "To whom it may concern,\n\n$ask.\n\nSincerely,\nMs. K.\nOffice Coordinator · Alder Row Partners\nM +1 202 555 $number · alderrow.example.com\n\nDid you know? $passage\n\nIf you received this email in error, notify the sender and delete all copies."
    - "$ask\n\n##- Please type your reply above this line -##\n\nRequest #$number has been marked as solved.\n\nYou, Jul 7, 09:15\n$other\n\nThis email is a service from Support."
    - "CAUTION: This email came from outside the organisation. Do not open attachments unless you know the sender.\n\nMorning Isla\n\n$ask\n\nTa,\nDev\n\nFrom: Isla\nDate: Monday, 6 July 2026 at 11:48\nTo: Dev\nSubject: last month\n\n$other"
    - "hi, $ask\n\n-- \nmarta / facilities / ext. $number\nworking days: Tue-Thu\n\nQuoting rowan@example.org:\n\n> $other\n> thanks in advance"
    - "Hello again,\r\n\r\n$ask\r\n\r\nWith thanks,\r\nEmeka\r\n\r\n---- On Fri, 24 Apr 2026 08:31:10 +0100 Member News wrote ----\r\n\r\n$passage\r\n$passage2\r\nUnsubscribe | Manage preferences"
  link_or_mention:
    - "@assistant $ask <https://drive.example.com/file/$number/$slug|$words>"
    - "[Uploaded file: $stem-final(1).docx, 214 KB]\n\n$ask"
    - "$ask\n\nhttps://www.example.net/blog/2026/07/$slug.html?utm_source=newsletter&utm_medium=email#comments"
    - "/ask --channel=$slug $ask"
    - "hey @jo_b @${stem}_bot, $ask"
    - "![screenshot](uploads/$number/$stem.jpeg) $ask"
    - "$ask, I had ~/Downloads/$stem.zip open at the time"
    - "!helpdesk $ask (via t.example.co/$slug) /cc @oncall"
  small_talk:
    - "Hiya :) back at my desk at last after a rotten cold, still sound like a frog. $ask"
    - "Good morning to you. I spent the whole of yesterday in the garden and the roses have never looked better. Now then, $ask. With gratitude, as always."
    - "$ask!! also we got a puppy on saturday and i have not slept since 😅"
    - "Congrats on the launch, everyone here is talking about it.\n\n$ask\n\nNo rush at all, I know you're swamped."
    - "Me again (third time today, I know). $ask - then I promise I'll leave you in peace"
    - "omg did you see the finale last night?? still not over it. anywayyy $ask thx x"
    - "Greetings from Leeds! My grandson showed me how to use this, so do be patient with an old man. We had his graduation last week and I was ever so proud. $ask. God bless."
    - "Phew, finally a quiet minute, the builders next door have gone home. $ask. Hope your day's going better than mine!"
  retraction:
    - "$other -- nope, strike that from the record. $ask"
    - "Please skip my last message ($other). The one I really want is this: $ask"
    - "$other\n\nEDIT: figured it out myself, no help needed there. Still open: $ask"
    - "$ask. I'd started typing \"$other\" but I don't need that after all."
    - "$other, oops, pasted that in the wrong window lol. $ask"
    - "This isn't about $other; it's this: $ask"
    - "$other? No, I take that back. Just $ask."
    - "Change of plan! \"$other\" is off. $ask"
  answer:
    - ["$ask", "I'm opening a case for this. What shall I put in the subject line?", "put $words"]
    - ["$ask", "Quick security check first: what's the memorable phrase on your profile?", "$words"]
    - ["$ask", "You have two profiles with us. Can you tell me the name of the one to use?", "It's the \"$words\" one."]
    - ["$ask", "What does it say at the top of your screen right now?", "it says $words"]
    - ["$ask", "No problem! Where should I save the result? Any folder name will do.", "$words, if that works"]
    - ["$ask", "Did you raise this before? If so, do you remember any of the title?", "yeah, something like $words"]
    - ["$ask", "Certainly. Please enter a tag so that you can find this later:", "$words."]
    - ["$ask", "Is this for yourself?", "yes, for me", "Great. And which project does it belong to?", "umm, $words? pretty sure that's the name"]
  new_subject:
    - ["$other", "I'm opening a case for this. What shall I put in the subject line?", "Don't bother with a case, I no longer need it. $ask"]
    - ["$other", "Quick security check first: what's the memorable phrase on your profile?", "ugh no idea, skip it. $ask"]
    - ["$other", "Would you like the answer here or by email?", "$ask"]
    - ["$other", "You have two profiles with us. Can you tell me the name of the one to use?", "Sorry, unrelated, but $ask"]
    - ["$other", "Just to confirm, do you want me to proceed?", "Not now. Switching topics - $ask."]
    - ["$other", "What does it say at the top of your screen right now?", "nvm it sorted itself out\n$ask"]
    - ["$other", "Is this for yourself?", "yes, for me", "Great. And which project does it belong to?", "I'd have to look that up, so park it. In the meantime, $ask"]
    - ["$other", "Which of your locations does this apply to?", "$ask (we can finish the other thing tomorrow)"]
  forwarded:
    - "This landed in my inbox by mistake. Yours?\n\nFrom: reception@example.org\nSent: 17 August 2026 13:05\nSubject: (no subject)\n\n$ask"
    - "My mum texted me “$ask” and I said I'd ask you"
    - "Forwarded from Bea:\n$ask"
    - "Escalating from tier 1, please take it from here.\n\nTicket: $number\nPriority: Normal\nRequester's message: $ask"
    - "> $ask\n> \n> -- Callum\n\nBumping this, nobody has got back to him yet."
    - "asking on behalf of a client, her exact words were: $ask. can you help her out?"
    - "Hi, I'm away until the 12th, would you mind covering this?\n\nBest, Wren\n\n-------- Forwarded Message --------\nSubject: quick one\nFrom: Idris <idris@example.com>\n\nHi Wren,\n$ask\nIdris"
    - "Copied from the group chat 👇\nTomas, 4:51 PM\n$ask\n\nwho can sort this"
  fillers:
    - "uh, hang on, is it listening, okay, $first_half, uh, $second_half"
    - "so so so $first_half ummm $second_half"
    - "Oh, um... $first_half... how do I put it... $second_half."
    - "$first_half uhm wait yeah $second_half and uh that's it"
    - "yeah no I was just gonna say $ask kind of thing"
    - "Let's see, eh, $first_half, y'know, $second_half, mhm."
    - "$first_half [inaudible] ah $second_half if that makes sense"
    - "and uh oh yeah one sec erm $ask um"
  long_paste:
    - "Console dump first, my question is at the very end.\n\n$paste\n\nOK, so: $ask"
    - "$ask\n\n<details>\n<summary>Full log</summary>\n\n$paste\n\n</details>"
    - "[Pasted text #1, 300 lines]\n$paste\n[End of pasted text]\n$ask"
    - "$ask $paste"
    - "dev@box:~$$ tail -n 300 service.log\n$paste\ndev@box:~$$\n\n$ask"
    - "Hi, $ask. The form told me to include diagnostics, so:\n\n\"\"\"\n$paste\n\"\"\"\n\nThanks"
    - [["Contents of debug-$number.txt:\n\n$paste", "$ask", "(1 attachment)"]]
    - "$paste\n... (truncated)\n\n$ask\n\nand the rest of it:\n$paste"
passages:
  - {about: [credit_score, improve_credit_score], text: "A credit score reflects payment history and how much of the available credit is in use."}
  - {about: [book_flight, flight_status], text: "Flights can be rebooked free of charge when departure is delayed by more than three hours."}
  - {about: [insurance, insurance_change], text: "The health insurance plan covers dental care, and members may switch plans each November."}
  - {about: [tire_pressure, tire_change], text: "Tire pressure drops in cold weather, and worn tires are replaced in pairs."}
  - {about: [calories, nutrition_info, cooking], text: "A cup of cooked rice has about 200 calories and very little fat."}
  - {about: [traffic, directions, transport], text: "Traffic on the ring road is heaviest between eight and nine, when the trip downtown takes an hour."}
  - {about: [shopping_list, shopping_list_update, todo_list, todo_list_update, lists], text: "Items on the shopping list are grouped by aisle and disappear once ticked off."}
  - {about: [taxes, w2], text: "Employers issue W-2 forms by the end of January, and federal tax returns are due in April."}
  - {about: [report_lost_card, freeze_account, report_fraud, replacement_card_duration], text: "A card reported lost is frozen at once. Its replacement arrives within five working days."}
  - {about: [smart_home, iot], text: "Smart lights dim automatically at sunset, and the thermostat follows a weekly schedule."}
  - {about: [order_status, order, takeaway], text: "Orders ship within two days, and a tracking number is sent when the package leaves."}
  - {about: [exchange_rate], text: "The euro rose against the dollar this quarter, and exchange counters add a two percent fee."}
paste_lines:
  - "10.0.4.17 - - [03/Jul/2026:21:05:44 +0000] \"GET /static/$slug.js HTTP/1.1\" 200 $number"
  - "  File \"/srv/app/jobs/runner.py\", line $number, in dispatch"
  - "kernel: [$number.0042] eth0: link becomes ready"
  - "ERROR upstream closed the stream after $number bytes; giving up"
replies: ["All set. What else can I do?", "These are the details that I have.", "Understood, I have taken care of it."]
full_stop: ". "
